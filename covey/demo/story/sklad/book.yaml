title: The Ferry
