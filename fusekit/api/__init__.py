"""The pipeline, written once. The public names are exported by `fusekit` itself."""
