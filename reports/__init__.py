"""The results format, and everything made from it: comparisons, HTML, Markdown, GitHub."""
