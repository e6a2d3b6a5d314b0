from pacs_bridge.cli import main

main()
