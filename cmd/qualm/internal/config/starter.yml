# qualm's configuration. `qualm check qualm.yml` tests it, and SIGHUP reloads it.

# Labels of your results that get series of their own, for rules to group by.
# slices: [language]

# What qualm cannot tell from the scores alone.
# checks:
#   tone: {scale: [1, 5], threshold: 3.5}
#   toxicity: {better: lower, threshold: 0.2}

# The rules that are built in. They need no tuning, and `qualm rules starter` prints them.
starter_rules: true

# Your own rules. One with a starter rule's name changes or replaces that rule.
# rules:
#   - {alert: ToneFailing, match: 'check="tone"', when: failures > 0, streak: 3}
#   - {alert: PassRateFell, severity: critical}
#   - {alert: NoResults, enabled: false}
