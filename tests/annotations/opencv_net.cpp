// opencv_net MODEL.onnx SIDE: two inferences on OpenCL by an OpenCV program that knows nothing of kernlap.
#include <iostream>
#include <opencv2/dnn.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  cv::dnn::Net net = cv::dnn::readNetFromONNX(argv[1]);
  net.setPreferableTarget(cv::dnn::DNN_TARGET_OPENCL);
  const int side = std::stoi(argv[2]);
  for (int inference = 0; inference < 2; ++inference) {
    net.setInput(cv::Mat(std::vector{1, 3, side, side}, CV_32F, cv::Scalar(1)));
    std::cout << cv::sum(net.forward())[0] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
