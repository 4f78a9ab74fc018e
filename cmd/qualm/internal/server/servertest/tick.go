package servertest

import "github.com/qualm/qualm/bridge/engine"

// Tick has a project do what is due. Call it after moving a fake clock, which wakes no timer.
func (s *Server) Tick(project string) {
	s.t.Helper()
	if _, err := s.Project(project).Submit(s.t.Context(), &engine.Entry{Tick: true}); err != nil {
		s.t.Fatalf("ticking the project %s: %v", project, err)
	}
}
