"""Cross-validated comparison of classifiers with each other and with the Framingham score."""
