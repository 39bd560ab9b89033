id: y8jja7nw
seq: 2
created: 2027-01-02T09:00:00Z
body: Read chapter 1
to: reader
state: task
task: c6zvatav
conversation: reader
