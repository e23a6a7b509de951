# A 2B model with a plain prompt, as the point to beat for a 360M one. The prices are nominal.
#   midas compare --config benchmarks/cheaper-model.yaml --models local/HuggingFaceTB/SmolLM2-360M-Instruct
data:
  path: ../midas/demo/tickets.csv
  input: ticket
  reference: summary
splits: {train: 24, dev: 16, test: 30}
prompt: Summarise the support ticket in one line.
objective: rouge1
models:
  default:
    model: local/HuggingFaceTB/SmolLM2-360M-Instruct
    price: {input: 0.01, output: 0.04}
  generator:
    model: local/ibm-granite/granite-3.3-2b-instruct
    price: {input: 0.07, output: 0.28}
budget: {calls: 260}
race: {critics: 0}
