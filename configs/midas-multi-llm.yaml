# MIDAS's multi-LLM setting, on format 2: one model criticises and another rewrites. Needs
# OPENAI_API_KEY and ANTHROPIC_API_KEY.
# Data: Tobias Bück's Multilingual Customer Support Tickets (Kaggle:
# tobiasbueck/multilingual-customer-support-tickets), saved as data/tickets.csv.
data:
  path: ../data/tickets.csv
  input: "{body}\n\n{answer}"
  reference: "Subject: {subject}"
splits: {holdout: 200, train: 40, dev: 10, test: 30}
strategy: midas
prompt: Summarise the ticket in our usual format.
objective: judge
midas: {iterations: 30, subset: 25}
models:
  default: openai/gpt-5.2
  scorer: anthropic/claude-sonnet-4-6
  patterns: anthropic/claude-opus-4-6
  critic: anthropic/claude-opus-4-6
  rewriter: openai/gpt-5.2
