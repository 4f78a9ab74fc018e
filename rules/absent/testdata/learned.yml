tests:
  - name: a job that dies after five nights pages within four days, which a first weekend does not
    config:
      rules: [{alert: Silent, absent: auto}]
    defaults: {subject: bot, pass: true}
    steps:
      - {at: 1d, results: [{run: r1}]}
      - {at: 2d, results: [{run: r2}]}
      - {at: 3d, results: [{run: r3}]}
      - {at: 4d, results: [{run: r4}]}
      - {at: 5d, results: [{run: r5}]}
      - {at: 8d11h, groups: [{rule: Silent, outcome: ok}]}
      - {at: 8d12h, firing: [{rule: Silent}]}

  - name: a suite that is run by hand now and then never pages
    config:
      rules: [{alert: Silent, absent: auto}]
    defaults: {subject: bot, pass: true}
    steps:
      - {at: 1d, results: [{run: r1}]}
      - {at: 3d5h, results: [{run: r3d5h}]}
      - {at: 4d9h, results: [{run: r4d9h}]}
      - {at: 9d2h, results: [{run: r9d2h}]}
      - {at: 11d20h, results: [{run: r11d20h}]}
      - {at: 18d7h, results: [{run: r18d7h}]}
      - {at: 80d, firing: [{rule: Silent, severity: info, why: it reports only now and then}]}

  - name: a model that leaves its job is a note, and one with a job of its own pages
    config:
      rules: [{alert: Silent, absent: auto}]
    defaults: {suite: nightly, pass: true}
    steps:
      - {at: 1d, results: [{subject: old, run: r1}, {subject: kept, run: r1}, {subject: own, run: own-r1}]}
      - {at: 2d, results: [{subject: old, run: r2}, {subject: kept, run: r2}, {subject: own, run: own-r2}]}
      - {at: 3d, results: [{subject: old, run: r3}, {subject: kept, run: r3}, {subject: own, run: own-r3}]}
      - {at: 4d, results: [{subject: kept, run: r4}]}
      - {at: 5d, results: [{subject: kept, run: r5}]}
      - {at: 6d, results: [{subject: kept, run: r6}]}
      - at: 6d12h
        firing: [{rule: Silent, subject: own, severity: warning}, {rule: Silent, subject: old, severity: info}]

  - name: a model that another replaces is a note
    config:
      rules: [{alert: Silent, absent: auto}]
    defaults: {suite: nightly, pass: true}
    steps:
      - {at: 1d, results: [{subject: old, run: r1}]}
      - {at: 2d, results: [{subject: old, run: r2}]}
      - {at: 3d, results: [{subject: old, run: r3}]}
      - {at: 4d, results: [{subject: new, run: r4}]}
      - {at: 7d, firing: [{rule: Silent, severity: info}], groups: [{rule: Silent, subject: old, why: taken by "new"}]}

  - name: a job that comes back without a model ends that model's incident
    config:
      rules: [{alert: Silent, absent: auto}]
    defaults: {suite: nightly, pass: true}
    steps:
      - {at: 1d, results: [{subject: old, run: r1}, {subject: kept, run: r1}]}
      - {at: 2d, results: [{subject: old, run: r2}, {subject: kept, run: r2}]}
      - {at: 3d, results: [{subject: old, run: r3}, {subject: kept, run: r3}]}
      - {at: 7d, firing: [{rule: Silent, subject: old}, {rule: Silent, subject: kept}]}
      - {at: 8d, results: [{subject: kept, run: r8}], recovered: [{rule: Silent, subject: kept}]}
      - {at: 9d, firing: [{rule: Silent, severity: info}], groups: [{rule: Silent, subject: old, state: ok}]}

  - name: a live subject that dies while another goes on pages
    config:
      rules: [{alert: Silent, absent: auto}]
    defaults: {pass: true}
    steps:
      - {at: 1d, results: [{subject: dies}, {subject: kept}]}
      - {at: 2d, results: [{subject: dies}, {subject: kept}]}
      - {at: 3d, results: [{subject: dies}, {subject: kept}]}
      - {at: 5d, results: [{subject: kept}, {subject: new}]}
      - {at: 7d, firing: [{rule: Silent, subject: dies}]}

  - name: a check that stops alone pages, and a whole subject that stops does not
    config:
      rules: [{alert: Stopped, absent: alone}]
    defaults: {subject: bot, pass: true}
    steps:
      - {at: 1d, results: [{run: r1, case: a}, {run: r1, case: a, check: tone}]}
      - {at: 2d, results: [{run: r2, case: a}, {run: r2, case: a, check: tone}]}
      - {at: 3d, results: [{run: r3, case: a}, {run: r3, case: a, check: tone}]}
      - {at: 20d, groups: [{rule: Stopped, check: tone, why: the other checks have had too few results}]}
      - {at: 20d, results: [{run: r20, case: a}]}
      - {at: 21d, results: [{run: r21, case: a}]}
      - {at: 21d1m, firing: [{rule: Stopped, check: tone}]}
      - {at: 22d, results: [{run: r22, case: a, check: tone}], recovered: [{rule: Stopped}]}

  - name: a test that is removed is nothing, and a check that is renamed is a note
    config:
      rules: [{alert: Stopped, absent: alone}]
    defaults: {subject: bot, pass: true}
    steps:
      - {at: 1d, results: [{run: r1, case: t.a}, {run: r1, check: t.a, case: a}, {run: r1, case: "t.b[1]"}, {run: r1, check: t.b, case: "1"}, {run: r1, check: tone, case: t.a}]}
      - {at: 2d, results: [{run: r2, case: t.a}, {run: r2, check: t.a, case: a}, {run: r2, case: "t.b[1]"}, {run: r2, check: t.b, case: "1"}, {run: r2, check: tone, case: t.a}]}
      - {at: 3d, results: [{run: r3, case: t.a}, {run: r3, check: t.a, case: a}, {run: r3, case: "t.b[1]"}, {run: r3, check: t.b, case: "1"}, {run: r3, check: tone, case: t.a}]}
      - {at: 4d, results: [{run: r4, case: t.c}, {run: r4, check: style, case: t.c}]}
      - {at: 5d, results: [{run: r5, case: t.c}, {run: r5, check: style, case: t.c}]}
      - {at: 6d, results: [{run: r6, case: t.c}, {run: r6, check: style, case: t.c}]}
      - {at: 7d, firing: [{rule: Stopped, check: tone, severity: info}], groups: [{rule: Stopped, check: t.b, why: a single test}]}

  - name: a model that is new to a job is allowed the pauses that the job has had
    config:
      rules: [{alert: Silent, absent: auto}]
    defaults: {suite: nightly, pass: true}
    steps:
      - {at: 1d, results: [{subject: old, run: r1}]}
      - {at: 4d, results: [{subject: old, run: r4}]}
      - {at: 5d, results: [{subject: old, run: r5}, {subject: new, run: r5}]}
      - {at: 6d, results: [{subject: old, run: r6}, {subject: new, run: r6}]}
      - {at: 7d, results: [{subject: old, run: r7}, {subject: new, run: r7}]}
      - at: 12d23h
      - {at: 13d, firing: [{rule: Silent, subject: old}, {rule: Silent, subject: new}]}

  - name: a judge is no single test, though its results come one by one or its name ends like a case
    config:
      rules: [{alert: Stopped, absent: alone}]
    defaults: {subject: bot, pass: true}
    steps:
      - {at: 1d, results: [{run: r1, check: tone}, {run: r1, check: f1, case: "1"}]}
      - {at: 1d1m, results: [{run: r1, check: tone, reason: the second}, {run: r1}]}
      - {at: 2d, results: [{run: r2, check: tone}, {run: r2, check: f1, case: "1"}]}
      - {at: 2d1m, results: [{run: r2, check: tone, reason: the second}, {run: r2}]}
      - {at: 3d, results: [{run: r3, check: tone}, {run: r3, check: f1, case: "1"}]}
      - {at: 3d1m, results: [{run: r3, check: tone, reason: the second}, {run: r3}]}
      - {at: 4d, results: [{run: r4}]}
      - {at: 5d, results: [{run: r5}]}
      - {at: 6d, results: [{run: r6}]}
      - {at: 7d, firing: [{rule: Stopped, check: tone}, {rule: Stopped, check: f1}]}
