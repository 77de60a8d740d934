"""The bedside page, the review of files in the same page, and the printed report."""
