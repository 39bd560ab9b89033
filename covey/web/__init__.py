"""The web page and the webhooks that `covey serve` offers."""
