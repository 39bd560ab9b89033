id: n8cpywut
seq: 7
created: 2027-01-02T15:34:19Z
body: five
to: lead
state: task
entry: f2c1a0820b2da988
task: f22eg86y
