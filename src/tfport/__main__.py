from tfport.cli import main

main()
