"""One optimizer step after another, and measuring the result. Nothing here touches a file."""
