kernel void spin(global uint* values) {
  uint value = get_global_id(0);
  for (uint round = 0; round < 100; ++round) value = value * value + round;
  values[get_global_id(0)] = value;
}
