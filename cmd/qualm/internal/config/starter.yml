# qualm's configuration. `qualm check qualm.yml` tests it, and SIGHUP reloads it.

# Labels of your results that get series of their own, for rules to group by.
# slices: [language]

# What qualm cannot tell from the scores alone.
# checks:
#   tone: {scale: [1, 5], threshold: 3.5}
#   toxicity: {better: lower, threshold: 0.2}

