id: paused-reader
seq: 1
created: 2027-01-02T09:00:02Z
role: reader
why: paused
