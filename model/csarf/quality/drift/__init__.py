"""Input drift: whether features and scores still look as they did, judged without labels."""
