// What the rule groups share.
function(config) {
  // The labels that qualm exports, but for slices and those of query rules.
  local own = [
    'project', 'subject', 'suite', 'check', 'env', 'outcome', 'measure', 'status', 'version',
    'rule', 'kind', 'state', 'severity', 'owner', 'monitor', 'source', 'channel', 'reason',
  ],
  ownLabels:: own,
  local ownAmong(labels) = [label for label in labels if std.member(own, label)],

  local list(labels) =
    local taken = ownAmong(config.installationLabels);
    assert taken == [] : 'qualm exports the label %s itself; rename the target label, and put target_%s in installationLabels' % [taken[0], taken[0]];
    std.join(', ', config.installationLabels + labels),

  // by groups by the given labels within each installation, and on matches likewise.
  by(labels=[]):: 'by (%s)' % list(labels),
  on(labels=[]):: 'on (%s)' % list(labels),

  select(metric, matchers='')::
    '%s{%s}' % [metric, std.join(', ', [m for m in [config.qualmSelector, matchers] if m != ''])],

  // Where a target has one of qualm's labels, Prometheus moves qualm's to exported_*. restore moves it back.
  restore(labels, expr)::
    std.foldl(function(inner, label) 'label_replace(%s, "%s", "$1", "exported_%s", "(.+)")' % [inner, label, label], ownAmong(labels), expr),
  reduce(operator, labels, expr):: '%s %s (%s)' % [operator, self.by(labels), self.restore(labels, expr)],

  // Replicas export equal values. So total adds up within each replica and then takes one of them.
  // The inner sum leaves few series to restore.
  perReplica(labels, expr)::
    local moved = ['exported_' + label for label in ownAmong(labels)];
    self.reduce('sum', labels + ['instance'], 'sum %s (%s)' % [self.by(labels + moved + ['instance']), expr]),
  total(labels, expr):: 'max without (instance) (%s)' % self.perReplica(labels, expr),

  alert(name, severity, wait, expr, summary, description):: {
    alert: name,
    expr: expr,
    [if wait != null then 'for']: wait,
    labels: { severity: severity },
    annotations: { summary: summary, description: description, runbook_url: config.runbookURL % std.asciiLower(name) },
  },
}
