"""Detection of headers, footers and sections."""
