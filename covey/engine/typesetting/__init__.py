"""Making the book's EPUB, PDF and Word files with Pandoc and Typst."""
