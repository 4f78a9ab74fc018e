tests:
  - name: it learns, fires with the onset, and recovers on a good run
    config: &plain {rules: [{alert: Fell, regression: {}}]}
    defaults: {subject: bot, pass: true}
    steps:
      - at: 1d
        results: [{run: r1, n: 180}, {run: r1, n: 20, pass: false}]
        groups: [{rule: Fell, outcome: insufficient_data, why: 'it is still learning the usual pass_rate: it has 200 samples and needs those of a whole day'}]
      - {at: 2d, results: [{run: r2, n: 182}, {run: r2, n: 18, pass: false}]}
      - {at: 3d, results: [{run: r3, n: 178}, {run: r3, n: 22, pass: false}]}
      - {at: 4d, results: [{run: r4, n: 180}, {run: r4, n: 20, pass: false}]}
      - at: 5d
        results: [{run: r5, n: 180}, {run: r5, n: 20, pass: false}]
        groups: [{rule: Fell, outcome: ok, why: 'is 90% lately, against a baseline of 90% (200 samples; the baseline has 1000), and the evidence of a regression is 0% of what it takes to fire'}]
      - at: 6d
        results: [{run: r6, n: 120}, {run: r6, n: 80, pass: false}]
        firing: [{rule: Fell, value: 0.6}]
        groups: [{rule: Fell, why: 'in run "r6", pass_rate is 60%, down from 90%, since 2026-01-07T00:00:00Z'}]
      - {at: 7d, results: [{run: r7, n: 200, error: judge down}], groups: [{rule: Fell, state: firing, outcome: error}]}
      - {at: 8d, results: [{run: r8, n: 150}, {run: r8, n: 50, pass: false}], groups: [{rule: Fell, state: firing, outcome: breach}]}
      - {at: 9d, results: [{run: r9, n: 180}, {run: r9, n: 20, pass: false}], recovered: [{rule: Fell}]}

  - name: history seeds it, and a retried job takes the step again
    config: *plain
    defaults: {subject: bot, pass: true, case: a, n: 100}
    steps:
      - at: 10d
        results: &week [{run: r1, time: 1d}, {run: r2, time: 2d}, {run: r3, time: 3d}, {run: r4, time: 4d}, {run: r5, time: 5d}, {run: r6, time: 6d}, {run: r7, time: 7d}]
        groups: [{rule: Fell, why: 'was history'}]
      - {at: 11d, results: [{run: r8, pass: false}], firing: [{rule: Fell, value: 0}]}
      - {at: 11d1h, results: [{run: r8}], recovered: [{rule: Fell, value: 1}]}
      - {at: 12d, results: [{run: r9}], groups: [{rule: Fell, why: 'the baseline has 900'}]}
      - {at: 12d1h, results: [{run: r8, pass: false}], groups: [{rule: Fell, state: ok, outcome: late}]}

  - name: history that comes after live results is baseline too
    config: *plain
    defaults: {subject: bot, pass: true, n: 100}
    steps:
      - {at: 10d, results: [{run: r8}]}
      - {at: 10d1h, results: *week}
      - {at: 11d, results: [{run: r9}], groups: [{rule: Fell, outcome: ok}]}
      - {at: 12d, results: [{run: r10, pass: false}], firing: [{rule: Fell}], groups: [{rule: Fell, why: 'the baseline has 900'}]}

  - name: a drop in history pages nobody until live results show it
    config: *plain
    defaults: {subject: bot, pass: true, n: 100}
    steps:
      - {at: 10d, results: &days [{time: 1d}, {time: 2d}, {time: 3d}, {time: 4d}, {time: 5d}, {time: 6d}, {time: 7d}]}
      - {at: 10d1m, results: [{time: 8d, pass: false}]}
      - {at: 11d, results: [{n: 1}]}
      - {at: 11d1m, results: [{pass: false}], groups: [{rule: Fell, outcome: ok}]}
      - {at: 11d2m, results: [{n: 1, pass: false}], firing: [{rule: Fell}]}
      - {at: 11d3m, results: [{n: 300}]}
      - {at: 11d4m, recovered: [{rule: Fell, value: 1}]}

  - name: a rule that is added later starts from the stored results
    config: {rules: []}
    defaults: {subject: bot, pass: true, n: 100}
    steps:
      - {at: 10d, results: *week}
      - {at: 10d1h, config: *plain, groups: [{rule: Fell, why: 'the baseline has 700'}]}
      - {at: 11d, results: [{run: r8, pass: false}], firing: [{rule: Fell}]}

  - name: resolving by hand accepts the present level, and the next drop fires
    config: *plain
    defaults: {subject: bot, pass: true, n: 100}
    steps:
      - {at: 10d, results: *week}
      - {at: 11d, results: [{run: r8, n: 800}, {run: r8, pass: false, n: 200}], firing: [{rule: Fell}]}
      - {at: 12d, results: [{run: r9, n: 600}, {run: r9, pass: false, n: 400}], repeated: [{rule: Fell, value: 0.6}]}
      - {at: 12d1h, resolve: {rule: Fell}, groups: [{rule: Fell, state: ok}]}
      - {at: 13d, results: [{run: r10, n: 600}, {run: r10, pass: false, n: 400}], groups: [{rule: Fell, outcome: ok, why: 'against a baseline of 60%'}]}
      - {at: 14d, results: [{run: r11, n: 300}, {run: r11, pass: false, n: 700}], firing: [{rule: Fell, value: 0.3}]}

  - name: a new judge starts afresh, and the old one gets its baseline back
    config: *plain
    defaults: {subject: bot, pass: true, n: 100, judge: mild}
    steps:
      - {at: 10d, results: *week}
      - {at: 11d, results: [{run: r8, judge: harsh, pass: false}], groups: [{rule: Fell, outcome: insufficient_data, why: 'by the judge "harsh"'}]}
      - {at: 12d, results: [{run: r9, judge: harsh, pass: false}], groups: [{rule: Fell, outcome: ok}]}
      - {at: 13d, results: [{run: r10, pass: false}], firing: [{rule: Fell}], groups: [{rule: Fell, why: 'down from 100%'}]}

  - name: judges that take turns are one panel
    config: *plain
    defaults: {subject: bot, pass: true, n: 100}
    steps:
      - at: 10d
        results: [{time: 1d, judge: a}, {time: 2d, judge: b}, {time: 3d, judge: a}, {time: 4d, judge: b}, {time: 5d, judge: a}, {time: 6d, judge: b}, {time: 7d, judge: a}, {time: 8d, judge: b}]
      - {at: 10d1h, results: [{judge: a, pass: false}]}
      - {at: 10d2h, firing: [{rule: Fell}]}

  - name: a judge that stands in now and then leaves the baseline alone
    config: *plain
    defaults: {subject: bot, pass: true, n: 100, judge: usual}
    steps:
      - {at: 10d, results: *days}
      - {at: 10d1h, results: [{judge: spare, n: 15, pass: false}, {}, {judge: spare, n: 15, pass: false}]}
      - {at: 11d, results: [{run: r1}, {run: r1, judge: spare, n: 1}, {run: r1, n: 1, times: 8}], groups: [{rule: Fell, outcome: ok, why: 'the baseline has 909'}]}

  - name: a run of mostly errors is no recovery
    config: *plain
    defaults: {subject: bot, pass: true, n: 100}
    steps:
      - {at: 10d, results: *week}
      - {at: 11d, results: [{run: r8, pass: false}], firing: [{rule: Fell}]}
      - {at: 12d, results: [{run: r9}, {run: r9, n: 200, error: timeout}], groups: [{rule: Fell, state: firing, why: '200 errors outnumber its 100 samples'}]}

  - name: one slice breaks while the mean holds
    config: {slices: [language], rules: [{alert: Fell, regression: {}}]}
    defaults: {subject: bot, pass: true, n: 5000, labels: {language: en}}
    steps:
      - {at: 10d, results: *days}
      - at: 10d1m
        results: [{time: 7d1h, n: 50, labels: &de {language: de}}, {time: 8d, n: 50, labels: *de}, {time: 8d12h, n: 50, labels: *de}, {time: 9d, n: 50, labels: *de}]
      - {at: 11d, results: [{}, {n: 50, pass: false, labels: *de}]}
      - {at: 11d1m, firing: [{rule: Fell, value: 0}], groups: [{rule: Fell, why: 'pass_rate is 0% for language "de", down from 100%'}]}

  - name: with no known direction a rise fires, and its end is no second alert
    config: {rules: [{alert: Moved, regression: {measure: score}}]}
    defaults: {subject: bot, check: toxicity, score: 0.1, n: 100}
    steps:
      - {at: 10d, results: *week}
      - {at: 11d, results: [{run: r8, score: 0.6}], firing: [{rule: Moved, value: 0.6}], groups: [{rule: Moved, why: 'up from 0.1'}, {rule: Moved, why: 'declare `better: higher`'}]}
      - {at: 12d, results: [{run: r9, score: 0.6}]}
      - {at: 13d, results: [{run: r10, score: 0.6}]}
      - {at: 14d, results: [{run: r11}], recovered: [{rule: Moved}]}
      - {at: 15d, results: [{run: r12}]}
      - {at: 16d, results: [{run: r13}], groups: [{rule: Moved, outcome: ok, why: 'against a baseline of 0.1 '}]}

  - name: with a direction only the bad way fires
    config: {checks: {toxicity: {better: lower, scale: [1, 5]}}, rules: [{alert: Moved, regression: {measure: score}}]}
    defaults: {subject: bot, check: toxicity, score: 3, n: 100}
    steps:
      - {at: 10d, results: *week}
      - {at: 11d, results: [{run: r8, score: 1}]}
      - {at: 12d, results: [{run: r9, score: 5}], firing: [{rule: Moved, value: 5}]}

  - name: scores that leave the scale they seemed to have are judged before it is chosen anew
    config: {rules: [{alert: Moved, regression: {measure: score}}]}
    defaults: {subject: bot, score: 0.5, n: 100}
    steps:
      - {at: 10d, results: *week}
      - {at: 11d, results: [{run: r8, score: -1}], firing: [{rule: Moved}]}
      - {at: 12d, results: [{run: r9}], recovered: [{rule: Moved}]}
      - {at: 13d, results: [{run: r10}], groups: [{rule: Moved, why: still learning}]}

  - name: cost, latency and a score on no scale
    config:
      rules:
        - {alert: Dear, regression: {measure: cost}}
        - {alert: Slow, regression: {measure: latency}}
        - {alert: Moved, regression: {measure: score}}
    defaults: {subject: bot, cost: 0.01, latency: 0.01, score: -400, n: 100}
    steps:
      - {at: 10d, results: *week}
      - {at: 11d, results: [{run: r8, cost: 0.0105, latency: 0.02, score: -404}]}
      - at: 12d
        results: [{run: r9, cost: 0.03, latency: 1, score: -600, n: 1000}]
        firing: [{rule: Dear, value: 0.03}, {rule: Slow, value: 1}, {rule: Moved, value: -600}]

  - name: a pinned baseline
    config: {rules: [{alert: Fell, regression: {baseline: pinned}}]}
    defaults: {subject: bot, pass: true, judge: mild}
    steps:
      - {at: 1d, results: [{run: r1, n: 180}, {run: r1, n: 20, pass: false}], groups: [{rule: Fell, outcome: baseline_unavailable, why: 'no run is pinned'}]}
      - {at: 1d1h, pin: {run: r1}}
      - {at: 2d, results: [{run: r2, n: 178}, {run: r2, n: 22, pass: false}], groups: [{rule: Fell, outcome: ok, why: 'the pinned run "r1" has 200'}]}
      - {at: 3d, results: [{run: r3, n: 110}, {run: r3, n: 90, pass: false}], firing: [{rule: Fell, value: 0.55}]}
      - {at: 3d1h, pin: {run: r3}}
      - {at: 4d, results: [{run: r4, n: 110}, {run: r4, n: 90, pass: false}], groups: [{rule: Fell, outcome: ok}]}
      - {at: 5d, results: [{run: r5, n: 200, pass: false, judge: harsh}], groups: [{rule: Fell, outcome: baseline_unavailable, why: 'was judged by "mild", not "harsh"'}]}

  - name: a pin that accepts a fall is no recovery
    config: {rules: [{alert: Fell, regression: {baseline: auto}}]}
    defaults: {subject: bot, pass: true, n: 100}
    steps:
      - {at: 10d, results: *week}
      - {at: 11d, results: [{run: r8}, {run: r8, pass: false}], firing: [{rule: Fell}]}
      - {at: 11d1h, pin: {run: r8}}
      - {at: 12d, results: [{run: r9}, {run: r9, pass: false}], groups: [{rule: Fell, outcome: ok}]}

  - name: an incident says that it waits for cases that are gone
    config: *plain
    defaults: {subject: bot, pass: true, case: a}
    steps:
      - {at: 10d, results: *week}
      - {at: 11d, results: [{run: r8, pass: false, times: 10}], firing: [{rule: Fell}]}
      - {at: 12d, results: [{run: r9, pass: false, times: 10}]}
      - {at: 13d, results: [{run: r10, case: b}], groups: [{rule: Fell, state: firing, why: 'resolve the incident by hand'}]}
