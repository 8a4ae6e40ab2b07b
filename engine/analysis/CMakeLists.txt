tandem_module(tandem_analysis
  analysis.cpp build_options.cpp builtins.cpp condition.cpp declarations.cpp expressions.cpp
  facts.cpp guesses.cpp integer.cpp lexer.cpp macros.cpp parser.cpp pointers.cpp preprocessor.cpp
  printer.cpp records.cpp rewrite.cpp statements.cpp token.cpp types.cpp)
