"""One module for each group of reproductions. Each experiment writes to a Notebook."""
