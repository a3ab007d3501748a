// A statically linked program, which nothing can be preloaded into.
int main() { return 0; }
