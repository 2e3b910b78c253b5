from planefold.cli import main

main()
