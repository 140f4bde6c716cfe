"""From a command line to settings. Only this package knows argparse."""
