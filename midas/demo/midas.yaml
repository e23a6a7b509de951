# `midas demo`. The budget keeps it to a few minutes on a laptop.
data:
  path: tickets.csv
  input: ticket
  reference: summary
splits: {train: 32, dev: 20, test: 40}
prompt: Summarise the support ticket.
budget: {minutes: 1.5}
race: {critics: 2, patience: 2}
