"""The process pool: workers that each run steps in turn and keep nothing that matters."""
