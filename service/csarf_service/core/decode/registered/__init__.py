"""Messages whose schemas are in a registry. Each becomes the plain row that JSON would carry."""
