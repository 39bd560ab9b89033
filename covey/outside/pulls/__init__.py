"""Pull requests on GitHub and Gitea: opening them, and reading what people and CI say about them."""
