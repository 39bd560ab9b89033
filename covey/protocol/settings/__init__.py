"""What `covey.yaml` and a role's front matter can say."""
