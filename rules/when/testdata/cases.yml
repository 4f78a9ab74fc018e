tests:
  - name: more trials of a flaky case are no failure, and a case that mostly fails is
    config:
      rules: [{alert: Fell, when: newly_failing > 0}]
    defaults: {subject: bot}
    steps:
      - at: 1d
        results: [{run: r1, case: a, pass: true}, {run: r1, case: b, pass: true}]
      - at: 2d
        results: [{run: r2, case: a, pass: true}, {run: r2, case: a, pass: true}, {run: r2, case: a, pass: false}, {run: r2, case: b, pass: true}, {run: r2, case: b, pass: true}, {run: r2, case: b, pass: true}]
      - at: 3d
        results: [{run: r3, case: a, pass: false}, {run: r3, case: a, pass: false}, {run: r3, case: a, pass: false}, {run: r3, case: b, pass: true}, {run: r3, case: b, pass: true}, {run: r3, case: b, pass: true}]
        firing: [{rule: Fell, value: 1}]

  - name: added and missing cases are no change
    config:
      rules: [{alert: Fell, when: pass_rate < previous - 0.1}]
    defaults: {subject: bot}
    steps:
      - at: 1d
        results: [{run: r1, case: a, pass: true}, {run: r1, case: b, pass: true}, {run: r1, case: c, pass: false}]
      - at: 2d
        results: [{run: r2, case: a, pass: true}, {run: r2, case: b, pass: true}, {run: r2, case: c, pass: false}, {run: r2, case: d, pass: false}]
        groups: [{rule: Fell, why: on the 3 cases in common}]
      - at: 3d
        results: [{run: r3, case: c, pass: false}, {run: r3, case: d, pass: false}]
        groups: [{rule: Fell, outcome: ok}]

  - name: nor are they against a pin
    config:
      rules: [{alert: Fell, when: pass_rate < pinned - 0.1}]
    defaults: {subject: bot}
    steps:
      - at: 1d
        results: [{run: r1, case: a, pass: true}, {run: r1, case: b, pass: false}]
        pin: {run: r1}
      - at: 2d
        results: [{run: r2, case: b, pass: false}]
      - at: 3d
        results: [{run: r3, case: a, pass: true}, {run: r3, case: b, pass: false}, {run: r3, case: c, pass: false}]
      - at: 4d
        results: [{run: r4, case: a, pass: false}, {run: r4, case: b, pass: false}, {run: r4, case: c, pass: true}]
        firing: [{rule: Fell, value: 0, limit: 0.4}]

  - name: runs of other cases each time are compared whole
    config:
      rules: [{alert: Fell, when: pass_rate < previous - 0.1}]
    defaults: {subject: bot}
    steps:
      - at: 1d
        results: [{run: r1, case: a, pass: true}, {run: r1, case: b, pass: true}]
      - at: 2d
        results: [{run: r2, case: c, pass: false}]
        firing: [{rule: Fell}]
      - at: 3d
        results: [{run: r3, case: d, pass: true}, {run: r3, case: e, pass: true}]
        recovered: [{rule: Fell}]

  - name: a partial run is no baseline
    config:
      rules: [{alert: Fell, when: [newly_failing > 0, pass_rate < previous - 0.1]}]
    defaults: {subject: bot}
    steps:
      - at: 1d
        results: [{run: r1, case: a, pass: true}, {run: r1, case: b, pass: true}]
      - at: 2d
        results: [{run: r2, case: a, pass: true}, {run: r2, case: b, pass: true}]
      - at: 3d
        results: [{run: r3, case: a, pass: true}]
      - at: 4d
        results: [{run: r4, case: new, pass: false}]
      - at: 5d
        results: [{run: r5, case: a, pass: true}, {run: r5, case: b, pass: false}]
        firing: [{rule: Fell}]
        groups: [{rule: Fell, why: the previous run "r2"}]

  - name: a suite that has shrunk for two weeks is the baseline
    config:
      rules: [{alert: Fell, when: newly_failing > 0}]
    defaults: {subject: bot}
    steps:
      - at: 1d
        results: [{run: r1, case: a, pass: true}, {run: r1, case: b, pass: false}, {run: r1, case: c, pass: true}]
      - at: 2d
        results: [{run: r2, case: b, pass: true}]
      - at: 15d
        results: [{run: r15, case: b, pass: true}]
      - at: 16d
        results: [{run: r16, case: b, pass: false}]
        firing: [{rule: Fell}]

  - name: a run without the broken cases is no recovery from newly_failing
    config:
      rules: [{alert: Fell, when: newly_failing > 0}]
    defaults: {subject: bot}
    steps:
      - at: 1d
        results: [{run: r1, case: a, pass: true}, {run: r1, case: b, pass: true}, {run: r1, case: c, pass: true}]
      - at: 2d
        results: [{run: r2, case: a, pass: false}, {run: r2, case: b, pass: false}, {run: r2, case: c, pass: true}]
        firing: [{rule: Fell}]
      - at: 3d
        results: [{run: r3, case: a, pass: false}, {run: r3, case: c, pass: true}]
      - at: 4d
        results: [{run: r4, case: a, pass: true}, {run: r4, case: c, pass: true}]
        groups: [{rule: Fell, why: no result for 1 case that broke}]
      - at: 5d
        results: [{run: r5, case: a, pass: true}, {run: r5, case: b, pass: true}, {run: r5, case: c, pass: true}]
        recovered: [{rule: Fell}]

  - name: a run without the broken cases is no recovery from pass_rate
    config:
      rules: [{alert: Fell, when: pass_rate < pinned - 0.1}]
    defaults: {subject: bot}
    steps:
      - at: 1d
        results: [{run: r1, case: a, pass: true}, {run: r1, case: b, pass: true}, {run: r1, case: c, pass: true}]
        pin: {run: r1}
      - at: 2d
        results: [{run: r2, case: a, pass: false}, {run: r2, case: b, pass: false}, {run: r2, case: c, pass: true}]
        firing: [{rule: Fell}]
      - at: 3d
        results: [{run: r3, case: a, pass: false}, {run: r3, case: c, pass: true}]
      - at: 4d
        results: [{run: r4, case: a, pass: true}, {run: r4, case: c, pass: true}]
        groups: [{rule: Fell, why: no result for 1 case that broke}]
      - at: 5d
        results: [{run: r5, case: a, pass: true}, {run: r5, case: b, pass: true}, {run: r5, case: c, pass: true}]
        recovered: [{rule: Fell}]

  - name: no longer significant is no recovery
    config:
      rules: [{alert: Fell, when: p_worse < 0.2}]
    defaults: {subject: bot}
    steps:
      - at: 1d
        results: [{run: r1, case: a, pass: true}, {run: r1, case: b, pass: true}, {run: r1, case: c, pass: true}]
      - at: 2d
        results: [{run: r2, case: a, pass: false}, {run: r2, case: b, pass: false}, {run: r2, case: c, pass: false}]
        firing: [{rule: Fell}]
      - at: 3d
        results: [{run: r3, case: a, pass: false}, {run: r3, case: b, pass: false}, {run: r3, case: c, pass: true}]
        groups: [{rule: Fell, why: 2 of the 3 cases that broke are still broken}]
      - at: 4d
        results: [{run: r4, case: a, pass: false}, {run: r4, case: b, pass: false}, {run: r4, case: c, pass: true}]
      - at: 5d
        results: [{run: r5, case: a, pass: true}, {run: r5, case: b, pass: true}, {run: r5, case: c, pass: true}]
        recovered: [{rule: Fell}]
