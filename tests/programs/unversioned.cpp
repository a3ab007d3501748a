// The plugin as a program.
extern "C" void run_plugin();

int main() { run_plugin(); }
