format: 1

# The role that gets work with no address. A team of one needs no such line.
# lead: helper
