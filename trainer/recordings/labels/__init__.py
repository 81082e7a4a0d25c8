"""Process labels for the public attack recordings. They are model-labelled: see lineage.yaml."""
