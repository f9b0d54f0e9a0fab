"""Read a project's requirement, manifest and lock files."""
