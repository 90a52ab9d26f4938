"""What every X-Fly package shares: poses, controls, tasks and topics. Nothing here needs torch."""
