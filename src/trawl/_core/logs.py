"""trawl's own log level."""

import logging

# For messages that are not warnings, but that the command line shows without --verbose.
NOTICE = logging.INFO + 5
