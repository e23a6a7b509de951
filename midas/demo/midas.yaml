# `midas demo`. The budget keeps it to a few minutes on a laptop.
data:
  path: tickets.csv
  input: ticket
  reference: summary
splits: {train: 32, dev: 8, test: 24}
objective: rouge1   # the embedded model is too small to judge
prompt: Summarise the support ticket.
budget: {minutes: 0.75}
race: {critics: 1, patience: 2}
