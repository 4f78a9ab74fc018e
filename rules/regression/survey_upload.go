package regression

import (
	"slices"

	"github.com/qualm/qualm/exporter/series"
)

// smallGroup is the number of series up to which reading them all is as fast as keeping a survey.
const smallGroup = 16

// surveyedGroup keeps a large group's groupInfo up to date during one upload.
type surveyedGroup struct {
	upload uint64
	info   *groupInfo
	survey survey
	// pinnedScopes has the scopes with a pin that the upload has had results of.
	pinnedScopes []series.Scope
}

// infoForUpload is groupInfo for a result of the upload that is being applied.
func (d *detector) infoForUpload() *groupInfo {
	env := d.Group.Env()
	if d.surveyed == nil && len(d.Group.Members) <= smallGroup {
		return d.groupInfo(env)
	}
	if d.surveyed == nil {
		d.surveyed = &surveyedGroup{upload: env.Uploads, info: d.groupInfo(env)}
		d.surveyed.info.survey = &d.surveyed.survey
	}
	return d.surveyed.info
}

// updateSurvey takes note of a result that has been added to one of the group's series.
func (d *detector) updateSurvey(s *series.Series) {
	g, env, surveyed := d.Group, d.Group.Env(), d.surveyed
	if surveyed.upload != env.Uploads {
		d.surveyed = nil
		return
	}
	info := surveyed.info
	if info.pinned && !slices.Contains(surveyed.pinnedScopes, s.Scope) {
		if run, _ := env.Catalog.PinnedRun(s.Scope); run != nil { // the scope may be new to the group
			surveyed.pinnedScopes = append(surveyed.pinnedScopes, s.Scope)
			info.pin = env.PinOf(g, series.Scope{})
		}
	}
	info.members, info.share = g.Members, d.evaluator.budgetShare(g)
	surveyed.survey.update(info, s)
}
