// Built without -g: two leaks of one size and two bad fills, all in one function.
int main() {
  char *first = nullptr, *second = nullptr;
  cudaMalloc(&first, 64);
  cudaMalloc(&second, 64);
  cudaMemset(first, 0, 65);
  cudaMemset(second, 0, 65);
  return 0;
}
