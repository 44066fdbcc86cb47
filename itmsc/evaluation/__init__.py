"""Quality measures, all taken through `Analyzer`."""
