kernel void spin(global uint* values, uint rounds) {
  uint value = get_global_id(0);
  for (uint round = 0; round < rounds; ++round) value = value * value + round;
  values[get_global_id(0)] = value;
}
