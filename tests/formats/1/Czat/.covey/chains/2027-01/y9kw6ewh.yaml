id: y9kw6ewh
seq: 1
created: 2027-01-02T09:00:02Z
body: Chapter 2
steps: [{role: reader}, {role: worker}]
budget: {}
task: f6yfjzve
