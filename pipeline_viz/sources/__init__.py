"""The size, labels and files of a dataset, read without touching its images."""
