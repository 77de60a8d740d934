"""The process pool: workers that each run one step at a time and keep nothing that matters."""
