id: n5k6pdat
seq: 4
created: 2027-01-02T15:34:19Z
body: "@dve three\n> lazy quote"
state: flagged
entry: b422cd8cd21d5301
origin: cc37df9beb53
remark: "There is no role `dve`. Did you mean `dev`?"
