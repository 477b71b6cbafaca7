"""Read, bind and compare compiled plans."""
