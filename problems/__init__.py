"""Problem files. Each uses sosprog's public interface alone, and doubles as a template."""
