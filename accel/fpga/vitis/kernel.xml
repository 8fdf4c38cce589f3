<?xml version="1.0" encoding="UTF-8"?>
<!-- The kernel as Vitis and XRT see it. package.tcl sets the width of m_axi_gmem for other array sizes. -->
<root versionMajor="1" versionMinor="6">
  <kernel name="lockstep_kernel" language="ip_c" vlnv="lockstep:kernel:lockstep_kernel:1.0" attributes="" preferredWorkGroupSizeMultiple="0" workGroupSize="1" interrupt="true" hwControlProtocol="ap_ctrl_hs">
    <ports>
      <port name="m_axi_gmem" mode="master" range="0xFFFFFFFFFFFFFFFF" dataWidth="256" portType="addressable" base="0x0"/>
      <port name="s_axi_control" mode="slave" range="0x1000" dataWidth="32" portType="addressable" base="0x0"/>
    </ports>
    <args>
      <arg name="list" addressQualifier="1" id="0" port="m_axi_gmem" size="0x8" offset="0x10" hostOffset="0x0" hostSize="0x8" type="void*"/>
      <arg name="count" addressQualifier="0" id="1" port="s_axi_control" size="0x4" offset="0x1C" hostOffset="0x0" hostSize="0x4" type="unsigned int"/>
    </args>
  </kernel>
</root>
