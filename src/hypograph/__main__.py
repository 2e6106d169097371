from hypograph.cli import main

main()
